"""What the pages and the terminal say of history, as data. Both only lay it out."""
