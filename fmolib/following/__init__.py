"""Follow any one object from its first box: the two trackers of Hua's thesis, and a default that combines them."""
