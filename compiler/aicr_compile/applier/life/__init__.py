"""A run's life cycle, and the order of runs. Nothing here touches a cluster, a file or a clock."""
