"""Generators, in one file for each folder of passes/."""
