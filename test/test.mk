# Targets that test and show the product.
