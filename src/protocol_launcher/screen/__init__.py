"""Elements, targets, snapshots and waiting. Reaches the OS only through platforms."""
