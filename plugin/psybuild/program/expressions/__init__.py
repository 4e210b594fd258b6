"""What an expression is: its type, its value, and what it calls, through operators and assignments too."""
