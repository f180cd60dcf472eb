"""Lint findings, and which of them a change caused."""
