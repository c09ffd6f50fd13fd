"""What is known about the rows: their columns, places, times, groups and target."""
