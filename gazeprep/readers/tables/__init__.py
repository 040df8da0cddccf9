"""Columns of numbers and labels from text, workbooks and data frames, whoever wrote them."""
