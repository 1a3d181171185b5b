"""What `rewardlab audit` prints."""
