"""What is done with a trained agent: scores, pictures, reports and exports."""
