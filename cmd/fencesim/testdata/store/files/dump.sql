SET client_encoding = 'UTF8';
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.runs (id text NOT NULL, status text, hash text, auths integer DEFAULT 0);
COPY public.runs (id, status, hash, auths) FROM stdin;
old/1	sealed	\N	1
\.
ALTER TABLE ONLY public.runs ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
CREATE INDEX CONCURRENTLY ON public.runs (status);
