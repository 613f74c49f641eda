"""Candidates in, tracks out."""
