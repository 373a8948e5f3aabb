"""The only part that uses the network: listing, download, quota and publishing."""
