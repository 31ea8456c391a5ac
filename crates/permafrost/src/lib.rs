//! The table archive that you can delete the originals for.
