"""One thin module per command. This is the only part that prints, and it imports the rest late."""
