"""One renderer of the document per format. Each keeps what users wrote as plain text."""
