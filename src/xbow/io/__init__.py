"""Reading and writing files. Only this package knows a file's syntax."""
