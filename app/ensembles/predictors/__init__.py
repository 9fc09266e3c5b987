"""Fitted members: what is learned, apart from how it is learned."""
