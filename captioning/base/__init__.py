"""What every layer uses: errors, settings, files, pictures, devices."""
