"""What the console shows, as models that its pages and its JSON API share. Nothing here knows HTTP."""
