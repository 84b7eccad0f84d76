"""What does the model rely on?"""
