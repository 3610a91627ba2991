"""Downloads, on the host, into a cache keyed by sha256.

`cache.Cache` is the way in: it gives the path of a locked file whose hash has matched. Under it,
`index.Index` lists a project's files and `http.Web` makes every request, through the site's
mirrors and within the hosts that policy.py allows. `clone` alone writes outside the cache: it is
for a git URL that the user gives as RECIPE.
"""
