"""The commands, which are thin. This is the only part that prints, and it imports the rest late."""
