"""What does the black box buy over a model that a person can read?"""
