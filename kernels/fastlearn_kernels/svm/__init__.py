"""The support vector machine solver."""
