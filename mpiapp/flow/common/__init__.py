"""What the methods share: the instance, the sides found so far, supersteps, and the record of a solve."""
