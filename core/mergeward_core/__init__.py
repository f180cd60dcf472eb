"""Decides. Values and streams in, values out: no process, file, network or clock."""
