// For "did you mean": how far a typed word is from a right one.
#pragma once

// Letters added, dropped, changed or swapped, whatever their case. A word that is cut short or drawn out counts as
// near.
int spelling_distance(const char *typed, const char *right);
