"""Object stores, through pyarrow.fs."""
