"""May this person pass this door now?"""
