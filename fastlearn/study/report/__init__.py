"""Pictures and pages. They read results, and nothing that makes a result imports them."""
