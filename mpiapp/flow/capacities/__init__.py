"""From capacities as users give them to problems in integers whose total the solver can hold."""
