"""Where gradwidget attaches to torch: operations, backward calls, optimizer steps and grad mode."""
