"""Results for people: comparisons in words, pages, charts and exports."""
