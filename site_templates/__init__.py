"""Templates, styles and scripts of the site. A package, so that wheels carry them."""
