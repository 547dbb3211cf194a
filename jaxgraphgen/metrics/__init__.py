"""Graph statistics, prediction scores and disclosure risk."""
