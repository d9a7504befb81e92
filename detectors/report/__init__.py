"""Tables, figures and pictures, for whatever has something to show."""
