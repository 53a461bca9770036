"""The only code that observes torch. `recorder.Recorder` is the way in."""
