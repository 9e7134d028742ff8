"""The HTML report and the chart images."""
