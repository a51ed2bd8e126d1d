"""What installs and runs Transom. A package, so that its shared server ends with it."""
