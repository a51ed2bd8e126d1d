"""From a crop's colour window to pictures of the face alone, lined up with its depth."""
