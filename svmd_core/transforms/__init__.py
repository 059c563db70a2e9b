"""What is done to the encoded matrix as a whole: row lengths, feature selection and PCA."""
