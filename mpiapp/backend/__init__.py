"""NetworkX's backend `mpiapp`. Every `import networkx` imports this file, so it imports nothing."""

CORES = "core_number", "k_core", "k_shell", "k_crust", "k_corona", "k_truss", "onion_layers"
FLOWS = "maximum_flow", "maximum_flow_value", "minimum_cut", "minimum_cut_value"
CUTS = *FLOWS, "gomory_hu_tree", "stoer_wagner"


def get_info() -> dict[str, object]:
    return {
        "backend_name": "mpiapp",
        "project": "mpiapp",
        "package": "mpiapp",
        "short_summary": "Compiled cores, trusses, maximum flows and minimum cuts.",
        "functions": {name: {} for name in (*CORES, *CUTS)},
    }
