"""What each command does. Each returns a Report, and app.py prints it."""
