"""What happens over the steps: updates, the state of `.grad`, and each parameter's role."""
