"""What users pass, checked and put into the forms that the engine takes."""
