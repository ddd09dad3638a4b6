"""Files, tables and generators as streams of edge chunks, and streams as files."""
