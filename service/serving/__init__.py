"""Answering with stored versions, which each API process keeps in memory."""
