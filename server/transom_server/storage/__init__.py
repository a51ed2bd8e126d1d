"""What is kept: people and their looks, cameras, visits, tokens, the audit and the outbox."""
