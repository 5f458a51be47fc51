"""Speed, as ratios to a peer or baseline measured in the same run."""
