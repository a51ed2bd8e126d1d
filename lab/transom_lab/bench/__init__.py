"""Speed, as CPU time beside a peer in the same run."""
