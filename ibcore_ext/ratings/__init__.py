"""The Bradley-Terry likelihood, in Cython."""
