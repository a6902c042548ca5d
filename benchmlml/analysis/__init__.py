"""Ranks and significance tests on tables of numbers.

Every run ends in a report, so this package imports only numpy and scipy.special, which load quickly.
"""
